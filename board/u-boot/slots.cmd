# Starts the first slot in BOOT_ORDER that has a try left, and counts that try before it does.
# RAUC gives a new slot three tries, and nine each time that the service is found healthy in it.
#
# The counts are in one sector at 1 MiB, outside every partition, so that changing them cannot
# damage a file system. U-Boot has set devtype and devnum, and the board's part of this script
# has set board_arguments and start_kernel.

setenv state "BOOT_ORDER BOOT_A_LEFT BOOT_B_LEFT"
setenv save_state 'env export -c -s 200 ${ramdisk_addr_r} ${state} && ${devtype} write ${ramdisk_addr_r} 800 1'

# These defaults apply if the sector fails its checksum, as a new card's does.
setenv BOOT_ORDER "A B"
setenv BOOT_A_LEFT 9
setenv BOOT_B_LEFT 9
${devtype} dev ${devnum}
${devtype} read ${ramdisk_addr_r} 800 1 && env import -c ${ramdisk_addr_r} 200 ${state}

for slot in ${BOOT_ORDER}; do
    if test ${slot} = A; then
        setenv slot_partition 2
        setenv tries ${BOOT_A_LEFT}
    else
        setenv slot_partition 3
        setenv tries ${BOOT_B_LEFT}
    fi

    if test "${tries}" -gt 0; then
        echo "Afterimage: starting slot ${slot}, tries: ${tries}"
        # This loop subtracts one, because not every U-Boot has arithmetic.
        for fewer in 0 1 2 3 4 5 6 7 8; do
            if test ${fewer} -lt ${tries}; then setenv BOOT_${slot}_LEFT ${fewer}; fi
        done
        run save_state

        part uuid ${devtype} ${devnum}:${slot_partition} slot_uuid
        setenv bootargs "${board_arguments} root=PARTUUID=${slot_uuid} ro rauc.slot=${slot} panic=5"
        if test ${tries} -le 3; then setenv bootargs "${bootargs} afterimage.trial"; fi
        run start_kernel

        echo "Afterimage: slot ${slot} has no kernel that starts"
        setenv BOOT_${slot}_LEFT 0
    fi
done

# Nobody is there to type at a prompt, so both slots get new tries, even one that was marked bad.
echo "Afterimage: no slot has a try left"
if test "${BOOT_ORDER}" = B || test "${BOOT_ORDER}" = "B A"; then
    setenv BOOT_ORDER "B A"
else
    setenv BOOT_ORDER "A B"
fi
setenv BOOT_A_LEFT 3
setenv BOOT_B_LEFT 3
run save_state
sleep 5
reset
