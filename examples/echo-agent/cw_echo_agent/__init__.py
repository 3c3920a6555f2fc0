"""An example of adding an agent to cw."""
