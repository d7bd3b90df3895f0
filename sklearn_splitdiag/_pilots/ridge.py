from .smooth import ridge_slopes as ridge_slopes
