"""The client side of the SharedNet Room protocol."""
