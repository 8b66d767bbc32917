"""Whether the values under a heading agree with what it proposes."""
