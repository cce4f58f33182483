"""The few pages, forms and dialogs that every screen is made of."""
