from parambudget.cli import main

main()
