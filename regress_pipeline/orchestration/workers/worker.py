"""A Celery worker that takes the steps of runs."""

import socket
import uuid

from regress_pipeline.orchestration.workers.broker import broker_url


def serve(steps: int) -> None:
    url = broker_url()
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app({"broker": url, "backend": url})
    app.conf.update(
        task_default_queue="dagster",
        task_track_started=True,  # The run watches the steps that have started.
        worker_disable_prefetch=True,  # A step held in reserve would be lost with the worker, unseen.
        worker_prefetch_multiplier=1,
        worker_max_tasks_per_child=1,  # Each step reads regress.yaml and the user's code as they are now.
    )
    create_task(app)
    name = f"regress-{uuid.uuid4().hex[:8]}@{socket.gethostname()}"
    options = [f"--concurrency={steps}", f"--hostname={name}", "--loglevel=WARNING", "--without-mingle"]
    app.worker_main(["worker", *options])
