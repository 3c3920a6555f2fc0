"""Reading what a verify command reported."""
