"""What a face does on purpose to work something: gestures, actions and taught moves."""
