"""A GraphQL API whose products are a Relay connection."""

from collections.abc import Iterable

import strawberry
from starlette.applications import Starlette
from starlette.routing import Route
from strawberry import relay
from strawberry.asgi import GraphQL


@strawberry.type
class Product(relay.Node):
    number: relay.NodeID[int]
    sku: int
    name: str


@strawberry.type
class Query:
    @relay.connection(relay.ListConnection[Product])
    def products(self) -> Iterable[Product]:
        return [Product(number=n, sku=n, name=f"Product {n}") for n in range(1, 251)]


app = Starlette(routes=[Route("/graphql", GraphQL(strawberry.Schema(Query)))])
