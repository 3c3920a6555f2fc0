"""Starting, following and ending other processes."""
