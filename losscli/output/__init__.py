"""Reports as tables, charts, JSON, CSV, Markdown, JUnit and images. It knows no command."""
