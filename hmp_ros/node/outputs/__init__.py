"""What goes out: tracks, pictures and the topics in metres."""
