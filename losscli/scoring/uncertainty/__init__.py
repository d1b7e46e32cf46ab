"""Standard errors and tests, which allow for rows that go together."""
