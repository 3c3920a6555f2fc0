"""Finding the tests in a source file, language by language."""
