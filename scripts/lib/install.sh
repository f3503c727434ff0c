# Installs the programs that the tests need. Sourced by scripts/test.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dlock

has() { # Debian keeps servers off a user's PATH
  PATH=$PATH:/usr/sbin:$(printf %s: /usr/lib/postgresql/*/bin) command -v "$1" >/dev/null || [[ $1 == /* && -e $1 ]]
}

# need PROGRAM-OR-FILE DEBIAN-PACKAGE ADVICE-FOR-OTHER-SYSTEMS
need() {
  has "$1" && return
  local root=()
  ((EUID == 0)) || root=(sudo -n)
  echo "Installing $2"
  if has apt-get && ${root[@]+"${root[@]}"} apt-get update -qq; then
    ${root[@]+"${root[@]}"} env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null || true
  fi
  has "$1" && return
  cat >&2 <<END
The tests need $1. Install it, and run this again:
  Debian, Ubuntu:  sudo apt-get install $2
  macOS:           $3
END
  exit 1
}

need_servers() {
  local zookeeper=${DLOCK_TEST_ZOOKEEPER:-/usr/share/java/zookeeper.jar}
  need "${DLOCK_TEST_REDIS:-redis-server}" redis-server "brew install redis"
  need promtool prometheus "brew install prometheus"
  need "${DLOCK_TEST_CHROMIUM:-chromium}" chromium "set DLOCK_TEST_CHROMIUM to the program of a Chromium or Chrome"
  need java default-jre-headless "brew install openjdk"
  need "${zookeeper%%[*:]*}" libzookeeper-java 'brew install zookeeper; export DLOCK_TEST_ZOOKEEPER="$(brew --prefix zookeeper)/libexec/*"'
  need initdb postgresql "brew install postgresql"
  need mariadbd mariadb-server-core "brew install mariadb"
  need my_print_defaults mariadb-client-core "brew install mariadb"
  need pgbouncer pgbouncer "brew install pgbouncer"
  need nutcracker nutcracker "brew install nutcracker"
  need nginx nginx "brew install nginx"
  need cc build-essential "xcode-select --install"
  need curl curl "brew install curl"
  need python3 python3 "brew install python"
  need npm npm "brew install node"
}

# fetch PACKAGE=VERSION [PROGRAM [OTHER-PACKAGE...]] prints the path of a program from conda-forge, by default the package's namesake.
fetch() {
  local home=$cache/${1/=/-}
  local program=$home/bin/${2-${1%=*}}
  if ! has "$program"; then
    if ! has micromamba; then
      echo "These tests need micromamba on the PATH, to install $1 from conda-forge" >&2
      exit 1
    fi
    micromamba create -y -q -p "$home" -c conda-forge "$1" "${@:3}" >&2 || exit
  fi
  echo "$program"
}
