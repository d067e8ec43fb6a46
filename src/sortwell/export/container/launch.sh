#!/usr/bin/env bash
# Builds the image, uploads the model, and starts an endpoint, which AWS bills until it is deleted.
# This script has not been run on AWS. It needs Docker and the AWS CLI.
set -euo pipefail
cd "$(dirname "$0")"
usage="Usage: bash launch.sh NAME ROLE_ARN BUCKET"
name=${1:?$usage} role=${2:?$usage} bucket=${3:?$usage}

aws ecr describe-repositories --repository-names "$name" >/dev/null 2>&1 || aws ecr create-repository --repository-name "$name"
image=$(aws ecr describe-repositories --repository-names "$name" --query 'repositories[0].repositoryUri' --output text)
aws ecr get-login-password | docker login --username AWS --password-stdin "${image%%/*}"
docker build --platform linux/amd64 --provenance false --tag "$image" .
docker push "$image"

aws s3 cp model.tar.gz "s3://$bucket/$name/model.tar.gz"
aws sagemaker create-model --model-name "$name" --execution-role-arn "$role" \
  --primary-container "Image=$image:latest,ModelDataUrl=s3://$bucket/$name/model.tar.gz"
aws sagemaker create-endpoint-config --endpoint-config-name "$name" \
  --production-variants "VariantName=main,ModelName=$name,InitialInstanceCount=1,InstanceType=ml.m5.large"
aws sagemaker create-endpoint --endpoint-name "$name" --endpoint-config-name "$name"
