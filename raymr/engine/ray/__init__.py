"""The runner and the store on Ray. Nothing else imports it."""
