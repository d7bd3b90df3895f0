from .plots import plot_figure as plot_figure
