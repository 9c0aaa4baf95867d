"""The app. Textual only: no SQL, no LangGraph and no decision logic."""
