"""Made-up head movements, and pictured heads that make them."""
