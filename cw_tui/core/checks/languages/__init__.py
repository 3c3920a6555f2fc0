"""Reading source files, language by language: their tests, their settings, and what they do when run."""
