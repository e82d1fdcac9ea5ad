"""Every call, named as its operation is in `/openapi.json`. Keywords are those of the API."""

from matinee_client.calls.admin import AdminCalls
from matinee_client.calls.data import DataCalls
from matinee_client.calls.lists import ListCalls


class Calls(ListCalls, DataCalls, AdminCalls):
    pass
