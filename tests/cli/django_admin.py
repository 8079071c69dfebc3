"""Django's admin on loopback, with 350 groups: `django_admin.py DATABASE LIFETIME`.

All sessions end each time that LIFETIME pages of groups have been served. Its origin, and then each
request, goes to standard error.
"""

import sys
import threading
from collections.abc import Callable

import django
from django.conf import settings
from django.http import HttpRequest, HttpResponse

DATABASE, LIFETIME = sys.argv[1], int(sys.argv[2])
CONTRIB = "django.contrib"
View = Callable[[HttpRequest], HttpResponse]
urlpatterns = []


def ending_sessions(view: View) -> View:
    from django.contrib.sessions.models import Session

    one_at_a_time = threading.Lock()
    served = 0

    def answer(request: HttpRequest) -> HttpResponse:
        nonlocal served
        with one_at_a_time:
            print(request.method, request.path, file=sys.stderr, flush=True)
            response = view(request)
            if response.status_code == 200 and "/group/" in request.path:
                served += 1
                if served % LIFETIME == 0:
                    Session.objects.all().delete()
            return response

    return answer


def configure() -> None:
    processors = [
        "django.template.context_processors.request",
        f"{CONTRIB}.auth.context_processors.auth",
        f"{CONTRIB}.messages.context_processors.messages",
    ]
    apps = ["admin", "auth", "contenttypes", "sessions", "messages"]
    settings.configure(
        ALLOWED_HOSTS=["127.0.0.1"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE}},
        INSTALLED_APPS=[f"{CONTRIB}.{app}" for app in apps],
        LOGGING_CONFIG=None,
        MIDDLEWARE=[
            "__main__.ending_sessions",
            f"{CONTRIB}.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            f"{CONTRIB}.auth.middleware.AuthenticationMiddleware",
            f"{CONTRIB}.messages.middleware.MessageMiddleware",
        ],
        PASSWORD_HASHERS=[f"{CONTRIB}.auth.hashers.MD5PasswordHasher"],
        ROOT_URLCONF="__main__",
        SECRET_KEY="for tests only",
        STATIC_URL="/static/",
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    django.setup()


def serve() -> None:
    from django.contrib import admin
    from django.contrib.auth.models import Group, User
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ada", password="sésame & co")
    Group.objects.bulk_create(Group(name=f"Group {number:03}") for number in range(1, 351))
    ThreadedWSGIServer.request_queue_size = 256
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(get_wsgi_application())
    sys.stderr.write(f"http://127.0.0.1:{server.server_port}\n")
    sys.stderr.flush()
    server.serve_forever()


configure()
serve()
