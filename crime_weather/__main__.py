from crime_weather.cli import main

main()
