"""A durable Room server for one machine."""
