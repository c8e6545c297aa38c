from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.http.web import Request, page
from annotations.models import Role
from calibrant.exports import strands
from judging.versions import judges


@page(Role.ENGINEER)
def strands_page(request: Request, pk: int) -> HttpResponse:
    version = judges.get_by_pk(request.user, pk)
    context = {"version": version, "file": strands.export(request.user, version)}
    return render(request, "exports/strands.html", context)


urlpatterns = [path("judges/<int:pk>/strands", strands_page, name="judge-strands")]
