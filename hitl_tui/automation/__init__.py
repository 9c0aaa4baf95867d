"""What happens without a person: applying rules and deadlines, and sending notifications."""
