"""The FastAPI application."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from app.api.checker import Checker
from app.api.context import Services
from app.api.gate import Gate
from app.api.problems import answer_with_problems
from app.api.routes import (
    accounts,
    draws,
    events,
    examples,
    exports,
    fits,
    health,
    jobs,
    kinds,
    networks,
    plots,
    reports,
    surveys,
    tables,
    terms,
)
from app.api.watch import Watcher
from app.broker import Broker
from app.dashboard.routes import add_dashboard
from app.examples import check_examples
from app.sandbox import GivenUpError, Sandbox
from app.store.store import Store
from app.version import VERSION


def create_api(store: Store, sandbox: Sandbox, checks: Sandbox, watcher: Watcher) -> FastAPI:
    settings = store.settings

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with watcher.running():
            services = Services(store, Broker(settings), sandbox, Checker(checks), watcher)
            with suppress(GivenUpError):
                checks.call(check_examples)
            gc.freeze()  # a full collection of all that was imported would stall every request
            gc.enable()
            yield {"services": services}

    api = FastAPI(
        title="Blockfit",
        version=VERSION,
        summary="Hierarchical ERGMs and block models for large networks.",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    api.include_router(jobs.submitting)
    for routes in (
        networks,
        surveys,
        examples,
        kinds,
        jobs,
        events,
        tables,
        plots,
        exports,
        reports,
        draws,
        fits,
        terms,
        accounts,
        health,
    ):
        api.include_router(routes.router)
    add_dashboard(api)
    answer_with_problems(api)
    api.add_middleware(Gate, settings=settings)
    if settings.cors_origins:
        api.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Location", "Retry-After", "Content-Disposition"],
        )
    return api
