; Installs for the present user. installers/windows.py defines the names in capitals, and ForEachSuffix.
;
;   setup.exe /S [/D=FOLDER]     silent
;   uninstall.exe /S [/PURGE]    silent; keeps models, history and settings unless purging

Unicode true
; NSIS for Windows has only 32-bit stubs; Wine without its 32-bit half runs only the others.
!if /FileExists "${NSISDIR}/Stubs/lzma-amd64-unicode"
    Target amd64-unicode
!endif
!ifdef QUICK
    SetCompress off
!else
    SetCompressor lzma ; not solid, or all would be unpacked to a temporary file first
    SetCompressorDictSize 64
!endif

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define TITLE "Desktop VLM"
!define WINDOWED "${TITLE}.exe"
!define CONSOLE "desktop-vlm.exe"
!define DATA "$LOCALAPPDATA\desktop-vlm"
!define CLASSES "Software\Classes"
!define CLASS "DesktopVLM.File"
!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\DesktopVLM"
!define APP_PATH "Software\Microsoft\Windows\CurrentVersion\App Paths\${CONSOLE}"

; Exit statuses, which are Windows' own numbers for these faults.
!define IN_USE 32
!define CANNOT_WRITE 5
!define NOT_EMPTY 145
!define WRONG_PROCESSOR 216
!define OLD_WINDOWS 1150

Name "${TITLE}"
OutFile "${OUTPUT}"
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off
InstallDir "$LOCALAPPDATA\Programs\${TITLE}"
InstallDirRegKey HKCU "${LISTING}" InstallLocation
BrandingText "${TITLE} ${VERSION}"

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${TITLE}"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "${TITLE} Setup"
VIAddVersionKey CompanyName "${AUTHORS}"
VIAddVersionKey LegalCopyright "${AUTHORS}. MIT licence."

!ifdef SIGN
    !finalize '"${SIGN}" "%1"' = 0
    !uninstfinalize '"${SIGN}" "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\${WINDOWED}"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse status message
    MessageBox MB_OK|MB_ICONSTOP "${message}" /SD IDOK
    SetErrorLevel ${status}
    Abort
!macroend

!macro NoteIfRunning program
    ${If} ${FileExists} "$INSTDIR\${program}"
        SetFileAttributes "$INSTDIR\${program}" NORMAL
        FileOpen $0 "$INSTDIR\${program}" a
        ${If} $0 == ""
            StrCpy $1 busy
        ${Else}
            FileClose $0
        ${EndIf}
    ${EndIf}
!macroend

; All or nothing. A running program cannot be opened for writing, and a folder that holds an open file cannot be
; renamed, so both are found out before anything is deleted.
!macro RemoveProgram
    SetOutPath "$TEMP" ; the current folder cannot be removed
    ${Do}
        StrCpy $1 ""
        !insertmacro NoteIfRunning "${WINDOWED}"
        !insertmacro NoteIfRunning "${CONSOLE}"
        ${If} $1 == ""
            RMDir /r "$INSTDIR\_internal.old"
            Rename "$INSTDIR\_internal" "$INSTDIR\_internal.old"
            ${IfNot} ${FileExists} "$INSTDIR\_internal\*.*"
                ${Break}
            ${EndIf}
        ${EndIf}
        ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "${TITLE} is running, or another program has one of its files open. Close it, then choose Retry." /SD IDCANCEL IDRETRY`
            SetErrorLevel ${IN_USE}
            Abort "Nothing was changed."
        ${EndIf}
    ${Loop}
    RMDir /r "$INSTDIR\_internal.old"
    Delete "$INSTDIR\${WINDOWED}"
    Delete "$INSTDIR\${CONSOLE}"
    Delete "$INSTDIR\third-party-licences.txt"
!macroend

; Under "Open with" only: the program that a double click opens stays as it is.
!macro Offer suffix
    WriteRegStr HKCU "${CLASSES}\${suffix}\OpenWithProgids" "${CLASS}" ""
    WriteRegStr HKCU "${CLASSES}\Applications\${WINDOWED}\SupportedTypes" "${suffix}" ""
!macroend

!macro Withdraw suffix
    DeleteRegValue HKCU "${CLASSES}\${suffix}\OpenWithProgids" "${CLASS}"
!macroend

!macro TellExplorer
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

Function .onInit
    ${IfNot} ${AtLeastBuild} 18362
        !insertmacro Refuse ${OLD_WINDOWS} "${TITLE} needs Windows 10, version 1903, or newer."
    ${EndIf}
    !ifdef ARM
        ${IfNot} ${IsNativeARM64}
            !insertmacro Refuse ${WRONG_PROCESSOR} "This installer is for Arm processors. Use the one with x64 in its name."
        ${EndIf}
    !else
        ${If} ${IsNativeARM64}
        ${AndIfNot} ${AtLeastBuild} 22000 ; Windows 11 emulates x64
            !insertmacro Refuse ${WRONG_PROCESSOR} "This computer has an Arm processor. Use the installer with arm64 in its name."
        ${EndIf}
        ${If} ${IsNativeIA32}
            !insertmacro Refuse ${WRONG_PROCESSOR} "${TITLE} needs 64-bit Windows."
        ${EndIf}
    !endif
FunctionEnd

Section
    ; An upgrade or the uninstaller would delete these, so they must not be someone else's.
    ${If} ${FileExists} "$INSTDIR\_internal"
    ${OrIf} ${FileExists} "$INSTDIR\models"
    ${OrIf} ${FileExists} "$INSTDIR\uninstall.exe"
        ${IfNot} ${FileExists} "$INSTDIR\installed.txt"
            !insertmacro Refuse ${NOT_EMPTY} "$INSTDIR holds other files. Choose an empty folder."
        ${EndIf}
    ${EndIf}
    CreateDirectory "$INSTDIR"
    FileOpen $0 "$INSTDIR\installed.txt" w
    ${If} $0 == ""
        !insertmacro Refuse ${CANNOT_WRITE} "$INSTDIR cannot be written to. Choose a folder of your own."
    ${EndIf}
    FileWrite $0 "This folder belongs to ${TITLE}.$\r$\n"
    FileClose $0

    !insertmacro RemoveProgram ; `models` stays, so an upgrade from the offline edition keeps its model
    SetOutPath "$INSTDIR"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    File /r "${PROGRAM}\*"
    !ifdef MODELS
        SetCompress off ; weights shrink little, and slowly
        File /r "${MODELS}"
    !endif

    CreateShortcut "$SMPROGRAMS\${TITLE}.lnk" "$INSTDIR\${WINDOWED}"
    WriteRegStr HKCU "${APP_PATH}" "" "$INSTDIR\${CONSOLE}"
    WriteRegStr HKCU "${CLASSES}\${CLASS}\DefaultIcon" "" '"$INSTDIR\${WINDOWED}",0'
    WriteRegStr HKCU "${CLASSES}\${CLASS}\shell\open\command" "" '"$INSTDIR\${WINDOWED}" "%1"'
    WriteRegStr HKCU "${CLASSES}\Applications\${WINDOWED}\shell\open\command" "" '"$INSTDIR\${WINDOWED}" "%1"'
    !insertmacro ForEachSuffix Offer
    !insertmacro TellExplorer

    WriteRegStr HKCU "${LISTING}" DisplayName "${TITLE}"
    WriteRegStr HKCU "${LISTING}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${LISTING}" DisplayIcon "$INSTDIR\${WINDOWED}"
    WriteRegStr HKCU "${LISTING}" Publisher "${AUTHORS}"
    WriteRegStr HKCU "${LISTING}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${LISTING}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${LISTING}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${LISTING}" EstimatedSize ${SIZE}
    WriteRegDWORD HKCU "${LISTING}" NoModify 1
    WriteRegDWORD HKCU "${LISTING}" NoRepair 1
SectionEnd

Section Uninstall
    ${IfNot} ${FileExists} "$INSTDIR\installed.txt"
        !insertmacro Refuse ${NOT_EMPTY} "${TITLE} is not installed in $INSTDIR."
    ${EndIf}
    !insertmacro RemoveProgram
    RMDir /r "$INSTDIR\models"
    Delete "$INSTDIR\uninstall.exe"
    Delete "$INSTDIR\installed.txt"
    RMDir "$INSTDIR" ; only if empty

    Delete "$SMPROGRAMS\${TITLE}.lnk"
    !insertmacro ForEachSuffix Withdraw
    DeleteRegKey HKCU "${CLASSES}\${CLASS}"
    DeleteRegKey HKCU "${CLASSES}\Applications\${WINDOWED}"
    DeleteRegKey HKCU "${APP_PATH}"
    DeleteRegKey HKCU "${LISTING}"
    !insertmacro TellExplorer

    ${GetParameters} $0
    ClearErrors
    ${GetOptions} $0 /PURGE $1
    ${IfNot} ${Errors}
        RMDir /r "${DATA}"
    ${ElseIf} ${FileExists} "${DATA}\*.*"
    ${AndIf} ${Cmd} `MessageBox MB_YESNO|MB_ICONQUESTION|MB_DEFBUTTON2 "Also delete your models, history and settings?$\n$\nThey are in ${DATA}. If you keep them, a later install carries on with them. Models that you moved to another folder stay either way." /SD IDNO IDYES`
        RMDir /r "${DATA}"
    ${EndIf}
SectionEnd
