FROM python:3.14-slim
COPY requirements.txt /app/
RUN pip install --no-cache-dir --requirement /app/requirements.txt
COPY sortwell /app/sortwell
ENV PYTHONPATH=/app PYTHONUNBUFFERED=1
# Compiles the common kernels now, so that a container starts quickly.
RUN python -m sortwell demo --out /tmp/demo && rm -r /tmp/demo
# SageMaker adds the argument train or serve. Only this form receives its signals.
ENTRYPOINT ["python", "-m", "sortwell.web.sagemaker"]
