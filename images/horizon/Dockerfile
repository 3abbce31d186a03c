FROM python:3.12-slim-bookworm AS build
ARG RELEASE=2026.1
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev libssl-dev gettext
COPY . /recipe
RUN /recipe/install.sh "$RELEASE" /var/lib/openstack

FROM python:3.12-slim-bookworm
COPY --from=build /var/lib/openstack /var/lib/openstack
ENV PATH=/var/lib/openstack/bin:$PATH
USER 42424:42424
