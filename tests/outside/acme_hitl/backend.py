from hitl_tui.backends.sqlite.backend import Sqlite


class Tenants(Sqlite):
    """`--db tenant://acme` is the file tenants/acme.db."""

    @staticmethod
    def address_of(given, folder):
        scheme, _, name = given.partition("://")
        return str(folder / "tenants" / f"{name}.db") if scheme == "tenant" else None
