"""Metrics: counts first, ratios last. A ratio with nothing to divide by is None."""
