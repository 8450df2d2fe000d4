"""What is known of a text before any model reads it: its normal form, its tokens and its near-duplicates."""
