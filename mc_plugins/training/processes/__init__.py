"""The processes of a run or a sweep: starting them, what they exchange, and stopping them."""
