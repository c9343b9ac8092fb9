"""The machinery under the API. Nothing here is public; docs/architecture.md shows the layers."""
