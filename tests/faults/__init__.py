"""A seeded fault run: operators decide, an application writes and resumes, and things break.

python -m tests.faults --decisions 2000 --kills 200 [--postgres | --pooler]
"""
