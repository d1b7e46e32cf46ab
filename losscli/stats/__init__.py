"""Statistics on arrays. Nothing here knows a file or a loss."""
