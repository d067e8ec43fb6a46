"""Similar items, and what each customer is likely to take next."""
