# From the repository's root: docker build -f deploy/Dockerfile -t queueconsole .
FROM python:3.13-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libldap-dev libsasl2-dev
COPY . /src
RUN python -m venv /opt/queueconsole \
    && /opt/queueconsole/bin/pip install --no-cache-dir -c /src/requirements.txt -c /src/requirements-ldap.txt "/src[oidc,ldap]"

FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends libldap2 libldap-common tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home queueconsole \
    && install -d -m 700 -o queueconsole /data
COPY --from=build /opt/queueconsole /opt/queueconsole
ENV PATH=/opt/queueconsole/bin:$PATH QUEUECONSOLE_DATA=/data
USER queueconsole
VOLUME /data
EXPOSE 8000
# tini reaps the processes that jobs leave behind.
ENTRYPOINT ["tini", "--"]
CMD ["queueconsole", "serve", "--bind", "0.0.0.0:8000"]
