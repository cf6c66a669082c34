"""Looking back over the memory: the emergency brake, dreaming and onboarding."""
