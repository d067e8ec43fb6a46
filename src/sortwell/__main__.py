from sortwell.cli import main

main(prog_name="sortwell")
