"""What cw knows about test runners: where their checks live, and how to read what they print."""
