"""API keys: who is calling, what they may do, and how keys are issued and revoked."""
