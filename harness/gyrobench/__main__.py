from gyrobench.cli import main

main()
