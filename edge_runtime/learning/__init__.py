"""What the gateway learns by itself: who is at home, each unit's profile, and a sample to train on."""
