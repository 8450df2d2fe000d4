"""From logits to spans, and from spans to figures. Nothing here imports torch."""
