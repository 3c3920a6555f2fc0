"""Running a verify command, and reading what its tests did."""
