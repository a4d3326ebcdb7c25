"""Spark on all cores of this machine, and reachable from nowhere else."""

import os
from pathlib import Path

from pyspark.sql import SparkSession


def local_spark() -> SparkSession:
    cores = os.cpu_count() or 1
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(Path("spark").absolute()),
        "spark.driver.memory": "6g",
        # The collector for throughput, where pauses do not matter.
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        # Enough pieces to keep the cores evenly busy, and no more.
        "spark.sql.files.minPartitionNum": str(2 * cores),
        "spark.sql.shuffle.partitions": str(8 * cores),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.timeType.enabled": "true",
    }
    return SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()
