"""Finding the files that a verify command rests on."""
