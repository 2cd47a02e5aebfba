"""What objects look like: HMP's memory, and the scale of the embedder."""
