"""Finding product code that games a test."""
