"""Files and in-memory data as tables that yield blocks. Nothing here knows a role."""
